import base64

import pytest
from pydantic import ValidationError

from driftmeans.worker.settings import Settings


def secret(size, byte=b"a"):
    return "whsec_" + base64.b64encode(byte * size).decode()


@pytest.mark.parametrize("text", ["abcd", secret(23), secret(65), "whsec_" + "!" * 44, "a.org="])
def test_a_webhook_secret_must_have_24_to_64_bytes(text):
    with pytest.raises(ValidationError, match="24 to 64"):
        Settings(webhook_secret=text)


def test_each_receiver_gets_its_most_specific_secret():
    one, two, other = secret(24), secret(32, b"b"), secret(64, b"c")
    settings = Settings(
        webhook_hosts=["a.org", "[::1]:9", "b.org:443"],
        webhook_secret=f"A.org={one}, a.org:8443={two},[::1]={two},{other}",
    )
    receivers = [("a.org", 443), ("a.org", 8443), ("::1", 9), ("b.org", 443)]
    assert [settings.webhook_secret_for(*each) for each in receivers] == [one, two, two, other]


def test_an_allowed_receiver_needs_a_secret():
    with pytest.raises(ValidationError, match=r"b\.org"):
        Settings(webhook_hosts=["a.org", "b.org"], webhook_secret=f"a.org={secret(32)}")


@pytest.mark.parametrize(("given", "path"), [("/", ""), ("ml/km/", "/ml/km"), ("/a", "/a")])
def test_the_root_path_has_a_slash_at_its_start_only(given, path):
    assert Settings(root_path=given).root_path == path
