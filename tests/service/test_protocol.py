"""Real clients that offer an upgrade to HTTP/2 along with their body."""

import json
import socket
import subprocess

import pytest

from tests.programs import program

JAVA = """
import java.net.URI;
import java.net.http.*;
import java.nio.file.Path;

class Submit {
    public static void main(String[] arguments) throws Exception {
        var client = HttpClient.newHttpClient();
        for (int turn = 0; turn < 2; turn++) {
            var request = HttpRequest.newBuilder(URI.create(arguments[0]))
                .POST(HttpRequest.BodyPublishers.ofFile(Path.of(arguments[1]))).build();
            System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
    }
}
"""


def write_rows(folder, rows):
    (path := folder / "rows.csv").write_text("a,b\n" + "0,1.5\n9,9.5\n" * (rows // 2))
    return path


def run(*command):
    return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout


def test_javas_default_client_submits_jobs(service, tmp_path):
    (source := tmp_path / "Submit.java").write_text(JAVA)
    url = f"{service.url}/v1/jobs?k=2&wait=60"
    replies = run(program("java"), source, url, write_rows(tmp_path, 1000)).splitlines()
    assert [json.loads(reply)["result"]["sizes"] for reply in replies] == [[500, 500]] * 2


@pytest.mark.parametrize("rows", [4, 400_000])
@pytest.mark.parametrize(
    "how", ["--data-binary @{}", "-F file=@{}", "-H Transfer-Encoding:chunked --data-binary @{}"]
)
def test_curl_with_http2_uploads_every_row(service, tmp_path, rows, how):
    arguments = how.format(write_rows(tmp_path, rows)).split()
    reply = run(program("curl"), "-s", "--http2", *arguments, f"{service.url}/v1/datasets")
    assert json.loads(reply)["rows"] == rows


def test_requests_in_one_packet_are_each_answered(service):
    request = (
        "POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade{}\r\n"
        "Upgrade: h2c\r\nContent-Length: 8\r\n\r\n1,2\n3,4\n"
    )
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall((request.format("") + request.format(", close")).encode())
        with connection.makefile("rb") as answers:
            assert answers.read().count(b'"rows":2') == 2
