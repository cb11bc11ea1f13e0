import os

import pytest

from driftmeans.errors import InvalidOption, SourceChanged, SourceNotAllowed
from driftmeans.sources.files import File
from driftmeans.sources.listing import list_files
from driftmeans.sources.prefixes import Access, Location, Prefix


@pytest.fixture
def root(tmp_path):
    names = ["open/a.csv", "open/b c.csv", "open/deep/d.parquet", "open/_day=1/e.csv"]
    markers = ["open/_SUCCESS", "open/.a.csv.crc", "open/_temporary/0/f.csv"]
    for name in [*names, *markers, "open-private/secret.csv", "private/secret.csv"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x\n1\n")
    (tmp_path / "open/done").touch()
    return tmp_path


def found(root, *paths, owner="ann", sources=None):
    access = Access(sources or [f"file://{root}/open"], owner)
    files = list_files([f"file://{root}/{path}" for path in paths], access)
    return [file.url.removeprefix(f"file://{root}/") for file in files]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["open"], ["_day=1/e.csv", "a.csv", "b c.csv", "deep/d.parquet"]),
        (["open/*.csv"], ["a.csv", "b c.csv"]),
        (["open/**/*.csv"], ["_day=1/e.csv", "a.csv", "b c.csv"]),
        (["open/d*"], ["deep/d.parquet"]),
        (["open/[ab]?c.csv"], ["b c.csv"]),
        (["open/b%20c.csv", "open/./deep/", "open//a.csv"], ["b c.csv", "deep/d.parquet", "a.csv"]),
        (["open/_temporary"], ["_temporary/0/f.csv"]),
    ],
)
def test_files_come_in_order_and_without_markers(root, paths, expected):
    assert found(root, *paths) == [f"open/{name}" for name in expected]


def test_every_way_out_gets_one_refusal_whatever_is_there(root):
    for name, target in [("file", "private/secret.csv"), ("folder", "private"), ("none", "gone")]:
        (root / "open" / name).symlink_to(root / target)
    paths = [
        "private/secret.csv",
        "private/gone.csv",
        "open-private/secret.csv",
        "",
        "*/secret.csv",
    ]
    paths += ["open*/secret.csv", "open/../private/secret.csv", "open/%2e%2e/private", "open/%00"]
    paths += ["open/file", "open/none", "open/folder/secret.csv", "open/folder/gone.csv"]
    paths += ["open/folder/*", "open/f*", "open", "open/*/../../private"]
    messages = set()
    for path in paths:
        with pytest.raises(SourceNotAllowed) as refusal:
            found(root, "open/a.csv", path)
        messages.add(str(refusal.value))
    assert len(messages) == 1
    assert found(root, "open/a.*") == ["open/a.csv"]


def test_links_that_stay_inside_are_followed_and_loops_end(root):
    (root / "open/deep/back").symlink_to(root / "open/deep")
    (root / "open/latest").symlink_to("deep")
    assert found(root, "open/latest") == ["open/latest/d.parquet"]
    (root / "alias").symlink_to("open")
    assert found(root, "alias/a.csv", sources=[f"{root}/alias"]) == ["alias/a.csv"]


def test_a_prefix_with_an_owner_is_only_theirs(root):
    sources = [f"ann=file://{root}/open", f"file://{root}/private/secret.csv"]
    assert found(root, "open/a.csv", "private/secret.csv", sources=sources)
    with pytest.raises(SourceNotAllowed):
        found(root, "open/a.csv", owner="bob", sources=sources)
    with pytest.raises(SourceNotAllowed):
        list_files([(root / "open").as_uri()], Access([], "ann"))


def test_a_link_that_replaces_a_folder_after_the_listing_is_not_followed(root):
    [listed] = list_files([f"file://{root}/open/deep"], Access([f"{root}/open"], "ann"))
    (root / "open/deep").rename(root / "private/deep")
    (root / "open/deep").symlink_to(root / "private/deep")
    with pytest.raises(SourceChanged), File(listed, None).open():
        pass


def test_a_pipe_is_no_file(root):
    os.mkfifo(root / "open/pipe.csv")
    with pytest.raises(InvalidOption, match="no file with data"):
        found(root, "open/pipe.csv")


@pytest.mark.parametrize("url", ["ftp://localhost/a.csv", "/a.csv", "file://localhost/a.csv"])
def test_other_urls_are_refused(url):
    with pytest.raises(InvalidOption, match="s3://BUCKET"):
        Location.parse(url)


def test_a_prefix_keeps_its_key_apart_from_its_path():
    prefix = Prefix.parse("ann=s3://key:secret@bucket/day=1/?region=here&scheme=http")
    assert (prefix.owner, prefix.location.url) == ("ann", "s3://bucket/day=1")
    assert prefix.connection == "s3://key:secret@bucket?region=here&scheme=http"
    assert "secret" not in repr(prefix)
    assert Prefix.parse("s3://bucket/day=1").owner is None
    for entry in ("data", "s3://", "ann=", "file:///a/../b"):
        with pytest.raises(ValueError, match=r"PREFIX|prefix"):
            Prefix.parse(entry)
