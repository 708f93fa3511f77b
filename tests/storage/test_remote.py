"""Readers give the same samples from S3, GCS and HTTP as from disk."""

import gzip
import io
import json
import subprocess
import sys
import tarfile
import time
from types import SimpleNamespace

import boto3
import numpy as np
import pytest
import records
from astropy.io import fits
from servers import HOST, KEY_ID, SECRET, Server, isolated, s3_server
from support import assert_same, pipeline, samples

from feedline import fn, tfrecord
from feedline._datasets.webdataset.index import index_text

SHUFFLED = {"random_shuffle": True, "initial_fill": 128, "shard_id": 1, "num_shards": 2}
FEATURES = {"x": tfrecord.FixedLenFeature((), tfrecord.string, "")}
NAMES = [f"{kind}/{i}.jpg" for kind in "ab" for i in range(9)]
NAMES += ["b/deep/é %41 +#.jpg", "c/empty.jpg"]
ODD_KEYS = ["odd//a/1.jpg", "odd//a//2.jpg", "odd//b/é 3.jpg", "odd/a/1.jpg", "odd/a//4.jpg"]


def write_dataset(root):
    random = np.random.default_rng(0)
    for name in NAMES:
        (root / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "photos" / name).write_bytes(random.bytes(0 if "empty" in name else 900))
    lines = "".join(f"./{name} {i}\r\n" for i, name in enumerate(NAMES))
    (root / "photos/list.txt").write_text(lines, "utf-8-sig")
    for part in "01":
        payloads = [random.bytes(size) for size in random.integers(0, 9000, 30)]
        records.write_recordio(root / f"r{part}", enumerate(payloads))
        records.write_tfrecord(root / f"t{part}", [records.example({"x": x}) for x in payloads])
        with tarfile.open(root / f"w{part}.tar", "w") as archive:
            for i, payload in enumerate(payloads):
                for extension, data in [("jpg", payload), ("cls", b"%d" % i)][: i % 3] or [
                    ("x", b"")
                ]:
                    member = tarfile.TarInfo(f"{'long' * 30 * (i == 4)}{i}.{extension}")
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))
        index = index_text(str(root / f"w{part}.tar"))
        (root / f"w{part}.idx").write_bytes(index)
    (root / "t0.gz").write_bytes(gzip.compress((root / "t0.tfrecord").read_bytes()))
    fits.writeto(root / "sky.fits", random.random((5, 6)))
    (root / "arrays").mkdir()
    for i, shape in enumerate([(6, 7, 8), (9, 50, 900), (40, 30, 20)]):
        array = random.random(shape, np.float32)
        np.save(root / f"arrays/{i}.npy", np.asfortranarray(array) if i == 2 else array)
    (root / "arrays/list.txt").write_text("2.npy\r\n\r\n0.npy\r\n")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Yield the dataset's folder, and the port of an S3 server that has a copy of it."""
    root = tmp_path_factory.mktemp("data")
    with isolated(tmp_path_factory.mktemp("home")):
        write_dataset(root)
        with s3_server() as port:
            keys = {"aws_access_key_id": KEY_ID, "aws_secret_access_key": SECRET}
            s3 = boto3.Session(**keys).client(
                "s3", "us-east-1", endpoint_url=f"http://{HOST}:{port}"
            )
            s3.create_bucket(Bucket="bucket")
            put = {"Bucket": "bucket", "ACL": "public-read"}
            for path in filter(lambda path: path.is_file(), root.rglob("*")):
                key = f"set/{path.relative_to(root).as_posix()}"
                s3.put_object(Key=key, Body=path.read_bytes(), **put)
            s3.put_object(Key="set/photos/a/", Body=b"", **put)  # as a console makes a folder
            for key in ODD_KEYS:
                s3.put_object(Key=key, Body=key.encode(), **put)
            s3.close()
            yield root, port


@pytest.fixture
def s3(data, monkeypatch):
    with Server(data[1]) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        yield proxy


def pair(root, name):
    return [f"{root}/{name.format(part)}" for part in "01"]


def read_named(root):
    names = [np.frombuffer(f"{root}/photos/a/{i}.jpg".encode(), np.uint8) for i in range(7)]
    return fn.io.file.read(fn.external_source(lambda: names))


def tar(root, **options):
    return fn.readers.webdataset(paths=pair(root, "w{}.tar"), ext=["jpg", "cls"], **options)


READERS = {
    "folder": lambda root: fn.readers.file(file_root=f"{root}/photos/", **SHUFFLED),
    "array folder": lambda root: fn.readers.numpy(file_root=f"{root}/arrays"),
    "list": lambda root: fn.readers.file(file_list=f"{root}/photos/list.txt"),
    "names": lambda root: fn.readers.file(file_root=f"{root}/photos", files=NAMES[::-1]),
    "graph": read_named,
    "recordio": lambda root: fn.readers.mxnet(
        path=pair(root, "r{}.rec"), index_path=pair(root, "r{}.idx"), **SHUFFLED
    ),
    "recordio scan": lambda root: fn.readers.mxnet(
        path=pair(root, "r{}.rec"), index_path=[f"{root}/r0.idx", f"{root}/none.idx"]
    ),
    "tfrecord": lambda root: fn.readers.tfrecord(
        path=pair(root, "t{}.tfrecord"), index_path=pair(root, "t{}.idx"), features=FEATURES
    )["x"],
    "tfrecord scan": lambda root: fn.readers.tfrecord(
        path=[f"{root}/t0.gz", f"{root}/t1.tfrecord"], features=FEATURES, **SHUFFLED
    )["x"],
    "tar": lambda root: tar(root, index_paths=pair(root, "w{}.idx"), **SHUFFLED),
    "tar folder": lambda root: fn.readers.webdataset(paths=root, index_paths=f"{root}/", ext="jpg"),
    "recordio folder glob": lambda root: fn.readers.mxnet(
        path=f"{root}/r*", index_path=f"{root}/r{{0..1}}.idx"
    ),
    "tar scan": lambda root: tar(root, pad_last_batch=True),
    "fits": lambda root: fn.experimental.readers.fits(files=[f"{root}/sky.fits"], hdu_indices=[1]),
    "array list": lambda root: fn.readers.numpy(file_list=f"{root}/arrays/list.txt"),
    "region": lambda root: fn.readers.numpy(
        file_root=f"{root}/arrays",
        files=["0.npy", "1.npy", "2.npy"],
        roi_start=[1, 2, 3],
        roi_shape=[7, 4, 5],
        out_of_bounds_policy="pad",
    ),
}


def batches(name, root):
    def graph():
        outputs = READERS[name](root)
        return tuple(outputs) if isinstance(outputs, list | tuple) else outputs

    pipe, steps = pipeline(graph, 7), 10 if name.startswith(("rec", "tf", "tar")) else 3
    return [sample for _ in range(steps) for batch in pipe.run() for sample in samples(batch)]


@pytest.mark.parametrize("name", READERS)
def test_s3_with_latency(data, s3, name):
    s3.fault = lambda request: time.sleep(0.01)
    assert_same(batches(name, "s3://bucket/set"), batches(name, data[0]))
    assert all(f"Credential={KEY_ID}/" in seen.headers["authorization"] for seen in s3.seen)


@pytest.mark.parametrize("name", [name for name in READERS if "folder" not in name])
def test_http_with_little_read_ahead(data, name, monkeypatch):
    monkeypatch.setenv("FEEDLINE_READ_AHEAD_BYTES", "20000")
    with Server(data[0]) as server:
        assert_same(batches(name, server.url), batches(name, data[0]))


@pytest.mark.parametrize("name", ["folder", "recordio"])
def test_gcs_stand_in(data, name, monkeypatch):
    """Google's XML API is S3's, so the same server stands in for it."""
    with Server(data[1]) as proxy:
        account = dict.fromkeys(["private_key", "private_key_id", "client_email"], "test")
        account |= {"gcs_base_url": proxy.url, "disable_oauth": True}
        monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT_KEY", json.dumps(account))
        assert_same(batches(name, "gs://bucket/set"), batches(name, data[0]))
        assert proxy.seen


def test_a_public_gcs_bucket(data, monkeypatch):
    with Server(data[1]) as proxy:
        monkeypatch.setenv("GOOGLE_BASE_URL", proxy.url)
        monkeypatch.setenv("GOOGLE_SKIP_SIGNATURE", "true")
        assert_same(batches("tar", "gs://bucket/set"), batches("tar", data[0]))
        assert proxy.seen and not any("authorization" in seen.headers for seen in proxy.seen)


def test_a_failed_page_of_a_listing_is_repeated(data, s3):
    failures = [503, 500]
    s3.fault = lambda seen: failures.pop() if failures and "continuation" in seen.target else None
    assert_same(batches("folder", "s3://bucket/set"), batches("folder", data[0]))
    assert not failures


def test_a_profile_gives_keys_region_and_endpoint(data, s3, monkeypatch, tmp_path):
    for name in ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    (tmp_path / "config").write_text(
        f"[profile lab]\nregion = eu-west-2\nendpoint_url = {s3.url}\n"
        f"aws_access_key_id = PROFILEKEY\naws_secret_access_key = {SECRET}\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert_same(batches("tfrecord", "s3://bucket/set"), batches("tfrecord", data[0]))
    signed = s3.seen[0].headers["authorization"]
    assert "Credential=PROFILEKEY/" in signed and "/eu-west-2/" in signed


@pytest.mark.parametrize(
    "lines",
    ["endpoint_url = {}", "services = own\n[services own]\ns3 =\n  endpoint_url = {}"],
    ids=["profile", "services"],
)
def test_a_profiles_endpoint_beside_that_of_another_service(data, s3, monkeypatch, tmp_path, lines):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    (tmp_path / "config").write_text(f"[default]\n{lines.format(s3.url)}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_ENDPOINT_URL_STS", f"{s3.url}/sts")
    assert_same(batches("tfrecord", "s3://bucket/set"), batches("tfrecord", data[0]))


def test_the_endpoint_of_s3_alone_comes_first(data, s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"{s3.url}/others")
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", s3.url)
    assert_same(batches("folder", "s3://bucket/set"), batches("folder", data[0]))


def contents(count, **arguments):
    pipe = pipeline(lambda: fn.readers.file(**arguments)[0], count)
    return [sample.tobytes().decode() for sample in samples(pipe.run()[0])]


@pytest.mark.parametrize("root", ["s3://bucket", "gs://bucket", "{}/bucket"])
def test_keys_with_two_slashes(s3, root, monkeypatch):
    monkeypatch.setenv("GOOGLE_BASE_URL", s3.url)
    monkeypatch.setenv("GOOGLE_SKIP_SIGNATURE", "true")
    assert contents(5, file_root=root.format(s3.url), files=ODD_KEYS) == ODD_KEYS


def test_folders_with_two_slashes(s3):
    assert contents(3, file_root="s3://bucket/odd//") == ODD_KEYS[:3]
    assert sorted(contents(5, file_root="s3://bucket/odd")) == sorted(ODD_KEYS)


@pytest.mark.parametrize("name", ["folder", "recordio"])
def test_two_slashes_by_mistake(data, s3, name):
    assert_same(batches(name, "s3://bucket/set/"), batches(name, data[0]))


def test_an_absent_index_where_the_bucket_cannot_be_listed(data, s3):
    s3.fault = lambda seen: 403 if "none.idx" in seen.target else None
    assert_same(batches("recordio scan", "s3://bucket/set"), batches("recordio scan", data[0]))


@pytest.mark.parametrize("kind", ["external_account", "impersonated_service_account"])
def test_federated_and_impersonated_google_accounts(data, s3, monkeypatch, tmp_path, kind):
    service = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts"
    impersonation = f"{service}/a@example.com:generateAccessToken"
    (tmp_path / "token").write_text("from-the-cluster")
    account = {"type": kind, "service_account_impersonation_url": impersonation}
    if kind == "external_account":
        account["audience"] = "//iam.googleapis.com/projects/1/locations/global/pools/p"
        account["subject_token_type"] = "urn:ietf:params:oauth:token-type:jwt"
        account["token_url"] = "https://sts.googleapis.com/v1/token"
        account["credential_source"] = {"file": str(tmp_path / "token")}
    else:
        user = dict.fromkeys(["client_id", "client_secret", "refresh_token"], "test")
        account["source_credentials"] = user | {"type": "authorized_user"}
    (tmp_path / "account.json").write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "account.json"))
    monkeypatch.setenv("GOOGLE_BASE_URL", s3.url)
    tokens = {"access_token": "own", "expires_in": 3600}
    tokens |= {"accessToken": "borrowed", "expireTime": "2099-01-01T00:00:00Z"}
    # Google's library takes only Google's hosts, so its requests are answered here, unsent.
    answer = SimpleNamespace(status=200, headers={}, data=json.dumps(tokens).encode())
    monkeypatch.setattr("google.auth.transport.requests.Request.__call__", lambda *_, **__: answer)
    assert_same(batches("tar", "gs://bucket/set"), batches("tar", data[0]))
    assert {seen.headers["authorization"] for seen in s3.seen} == {"Bearer borrowed"}


def test_without_credentials(data, s3, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(
        RuntimeError, match=r"s3://bucket/set/t0\.idx: there are no AWS credentials"
    ):
        batches("tfrecord", "s3://bucket/set")
    assert not s3.seen
    monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")
    assert_same(batches("tfrecord", "s3://bucket/set"), batches("tfrecord", data[0]))
    assert not any("authorization" in seen.headers for seen in s3.seen)


@pytest.mark.parametrize(
    ("name", "root", "message"),
    [
        ("folder", "s3://bucket/none", "no files in s3://bucket/none/photos"),
        ("folder", "s3://none", r"s3://none/photos/: .*404 Not Found \(NoSuchBucket\)"),
        ("tar scan", "s3://bucket", r"s3://bucket/w0\.tar: .*404 Not Found"),
        ("graph", "s3://bucket", r"s3://bucket/photos/a/0\.jpg: .*404 Not Found \(NoSuchKey\)"),
        ("tar scan", f"s3://{KEY_ID}:{SECRET}/x@bucket", r"s3://bucket/w0\.tar: .*no credentials"),
    ],
)
def test_wrong_names(s3, name, root, message):
    with pytest.raises(RuntimeError, match=message):
        batches(name, root)


def test_a_refusal_says_why_and_does_not_quote_the_server(s3, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "session-token")
    s3.fault = lambda request: 403
    with pytest.raises(RuntimeError, match=r"403 Forbidden \(Injected\); check the cred") as caught:
        batches("tar scan", "s3://bucket/set")
    assert "session-token" in s3.seen[0].headers.values()
    assert not any(
        word in str(caught.getrepr(style="native")) for word in (KEY_ID, "session-token")
    )


def test_local_reading_needs_no_obstore(data):
    script = f"""
import sys
sys.modules["obstore"] = None
import feedline
def build(path):
    feedline.pipeline_def(lambda: feedline.fn.readers.mxnet(path=path)[0])(batch_size=2).run()
build({str(data[0] / "r0.rec")!r})
print("local")
build("http://{HOST}:{data[1]}/r0.rec")
"""
    child = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert child.stdout == "local\n"
    assert "pip install 'feedline[remote]'" in child.stderr
