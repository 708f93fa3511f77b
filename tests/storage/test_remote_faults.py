"""Remote reading ahead of need, and with a server that is slow, fails or lies."""

import base64
import collections
import datetime
import email.utils
import gc
import ipaddress
import os
import signal
import ssl
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import records
from servers import HOST, KEY_ID, SECRET, Server, isolated
from support import assert_same, pipeline, samples

from feedline import fn
from feedline._storage import shown
from feedline._storage.remote import throttling
from feedline._storage.remote.requests import _pool

COUNT, SIZE = 64, 4000
PAYLOADS = [np.random.default_rng(i).integers(0, 256, SIZE, np.uint8) for i in range(COUNT)]
RECORD = SIZE + 32
PATIENCE = 60  # seconds; only a failing test waits that long


@pytest.fixture
def server(tmp_path, monkeypatch):
    records.write_recordio(tmp_path / "a", [(i, x.tobytes()) for i, x in enumerate(PAYLOADS)])
    for i, payload in enumerate(PAYLOADS):
        (tmp_path / f"{i}.bin").write_bytes(payload)
    with isolated(tmp_path), Server(tmp_path) as server, monkeypatch.context() as patch:
        patch.setenv("FEEDLINE_REMOTE_ATTEMPTS", "3")
        patch.setenv("FEEDLINE_READ_AHEAD_BYTES", str(16 * RECORD + 16))
        yield server


def packed(root, query="", options=None, **settings):
    names = {"path": f"{root}/a.rec{query}", "index_path": f"{root}/a.idx{query}"}
    pipe = pipeline(lambda: fn.readers.mxnet(**names, **options or {})[0], 4, **settings)
    pipe.build()
    return pipe


def separate(root, query="", **settings):
    names = [f"{i}.bin" for i in range(COUNT)]
    pipe = pipeline(lambda: fn.readers.file(file_root=root + query, files=names)[0], 4, **settings)
    pipe.build()
    return pipe


def take(pipe, steps=COUNT // 4):
    return [sample for _ in range(steps) for sample in samples(pipe.run()[0])]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_later_batches_are_fetched_early_and_within_the_budget(server):
    pipe = packed(server.url, exec_pipelined=False, exec_async=False)
    server.seen.clear()
    take(pipe, 1)
    assert [seen.range for seen in server.seen] == [(0, 16 * RECORD)]
    take(pipe, 3)
    wait_until(lambda: len(server.seen) == 2)
    assert server.seen[1].range == (16 * RECORD, 28 * RECORD)


def test_shuffled_records_are_fetched_once(server, tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_READ_AHEAD_BYTES", str(COUNT * RECORD))
    options = {"random_shuffle": True, "shard_id": 1, "num_shards": 2, "stick_to_shard": True}
    pipe = packed(server.url, options=options)
    server.seen.clear()
    assert_same(take(pipe), take(packed(tmp_path, options=options)))
    assert [seen.range for seen in server.seen] == [(32 * RECORD, 64 * RECORD)]


def test_requests_overlap(server):
    together = threading.Barrier(8, timeout=PATIENCE)

    def meet(seen):
        if int(seen.target[1:-4]) < 8:
            together.wait()

    server.fault = meet
    assert_same(take(separate(server.url), 2), PAYLOADS[:8])
    assert not together.broken


def test_resuming_reads_nothing_before_the_checkpoint(server):
    pipe = packed(server.url, "?first", enable_checkpointing=True)
    take(pipe, 5)
    resumed = packed(server.url, "?resumed", checkpoint=pipe.checkpoint())
    server.seen.clear()
    assert_same(take(resumed, 2), PAYLOADS[20:28])
    assert min(seen.range[0] for seen in server.seen if "resumed" in seen.target) == 20 * RECORD


@pytest.mark.parametrize("fault", [429, 500, "cut", "dropped", "wrong range", "short"])
def test_passing_faults_are_retried(server, fault):
    counts = collections.Counter()

    def first_time(seen):
        counts[seen.method, seen.target, seen.range] += 1
        is_possible = seen.range or fault not in ("wrong range", "short")
        return fault if is_possible and counts[seen.method, seen.target, seen.range] == 1 else None

    server.fault = first_time
    assert_same(take(packed(server.url), 6), PAYLOADS[:24])
    assert max(counts.values()) > 1


@pytest.mark.parametrize("scheme", ["http", "s3"])
@pytest.mark.parametrize("as_date", [False, True])
def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(server, scheme, as_date, monkeypatch):
    """Three attempts at the usual pauses would be over long before it answers again."""
    monkeypatch.setattr(throttling, "_asked", {})
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    (server.behind / "bucket").symlink_to(server.behind)
    pipe = packed(server.url if scheme == "http" else "s3://bucket")
    end = int(time.time()) + 3
    header = {"retry-after": email.utils.formatdate(end, usegmt=True) if as_date else "3"}
    server.fault = lambda seen: (429, header, b"") if time.time() < end else None
    assert_same(take(pipe, 2), PAYLOADS[:8])


def test_a_wait_that_is_too_long_is_an_error(server):
    server.fault = lambda seen: (503, {"retry-after": "86400"}, b"")
    with pytest.raises(RuntimeError, match=r"503 Service Unavailable, and asks for a wait of 86"):
        packed(server.url)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (503, r"503 Service Unavailable \(Injected\) \(tried 3 times\)"),
        (403, r"403 Forbidden \(Injected\); check the credentials\."),
        ("cut", "the connection was cut"),
        ("dropped", "the connection was cut"),
        ("wrong range", "another range"),
        ("short", r"sent \d+ bytes in place of \d+"),
        ("no ranges", "does not answer requests for a range"),
    ],
)
def test_lasting_faults_name_the_record_and_no_secret(server, fault, cause):
    pipe = packed(server.url.replace("//", "//me:hunter%402@"), "?signature=abcdef")
    server.fault = lambda seen: fault
    with pytest.raises(RuntimeError, match=cause) as caught:
        pipe.run()
    assert f"{server.url}/a.rec?..., record 0 at byte 0" in str(caught.value)
    assert not any(word in str(caught.getrepr(style="native")) for word in ("hunter", "abcdef"))
    assert server.seen[-1].target == "/a.rec?signature=abcdef"
    login = server.seen[-1].headers["authorization"]
    assert base64.b64decode(login.removeprefix("Basic ")) == b"me:hunter@2"


def test_a_silent_server_times_out(server, monkeypatch):
    monkeypatch.setenv("FEEDLINE_REMOTE_TIMEOUT", "1")
    monkeypatch.setenv("FEEDLINE_REMOTE_ATTEMPTS", "1")
    released = threading.Event()
    server.fault = lambda seen: released.wait(PATIENCE) and None
    with pytest.raises(RuntimeError, match=r"a\.idx: the server does not answer"):
        packed(server.url)
    released.set()


def test_a_signed_url_needs_no_head_and_keeps_its_spelling(server, tmp_path):
    (tmp_path / "a.rec").rename(tmp_path / "a=b.rec")
    server.fault = lambda seen: 403 if seen.method == "HEAD" else None
    pipe = pipeline(lambda: fn.readers.mxnet(path=f"{server.url}/a%3Db.rec?key=x%2Fy")[0], 4)
    assert_same(take(pipe), PAYLOADS)
    assert {seen.target for seen in server.seen} == {"/a%3Db.rec?key=x%2Fy"}


def test_a_redirect_is_followed_without_the_password(server, tmp_path):
    with Server(tmp_path) as mirror:
        server.fault = lambda seen: mirror.url
        assert_same(take(packed(server.url.replace("//", "//me:hunter2@"))), PAYLOADS)
        assert not any("authorization" in seen.headers for seen in mirror.seen)


@pytest.mark.parametrize(
    ("url", "safe"),
    [
        ("https://me:a/b?c@host/x?key=1#part", "https://host/x?..."),
        ("https://token@host:80/x@2.jpg", "https://host:80/x@2.jpg"),
        ("http://host:80/x@2.jpg", "http://host:80/x@2.jpg"),
        ("http://[::1]/x@2.jpg", "http://[::1]/x@2.jpg"),
        ("s3://bucket/a:b@c?#.jpg", "s3://bucket/a:b@c?#.jpg"),
    ],
)
def test_what_is_shown_of_a_url(url, safe):
    assert shown(url) == safe


def test_weighted_samples_are_read_ahead_too(server, tmp_path):
    options = {"weights": [float(i % 3) for i in range(COUNT)], "random_shuffle": True}
    assert_same(take(packed(server.url, options=options)), take(packed(tmp_path, options=options)))


def test_a_loader_is_read_ahead_in_its_own_order(server, tmp_path):
    from feedline.plugin.pytorch import Loader

    def epochs(root):
        loader = Loader(packed(root), ["x"], train=True)
        return [sample.numpy() for _ in range(2) for batch in loader for sample in batch["x"]]

    assert_same(epochs(server.url), epochs(tmp_path))


def test_sources_are_named_without_secrets(server):
    (batch,) = separate(server.url, "?token=abcdef").run()
    assert batch[1].source_info() == f"{server.url}/1.bin?..."


def test_a_changed_object_is_refused_and_then_indexed_anew(server, tmp_path):
    def scanned():
        return pipeline(lambda: fn.readers.mxnet(path=f"{server.url}/a.rec")[0], 4)

    pipe = scanned()
    take(pipe, 1)
    changed = [PAYLOADS[0][4:], np.append(PAYLOADS[1], np.uint8([1, 2, 3, 4])), *PAYLOADS[2:]]
    records.write_recordio(tmp_path / "b", [(0, x.tobytes()) for x in changed])  # of equal size
    (tmp_path / "b.rec").replace(tmp_path / "a.rec")
    with pytest.raises(RuntimeError, match=r"a\.rec, record \d+ .*has changed since it was opened"):
        take(pipe)
    assert_same(take(scanned()), changed)


@pytest.mark.parametrize("changed", ["near.tar", "far.tar"])
def test_a_replaced_shard_among_paths_and_urls(server, tmp_path, changed):
    members = {f"{n}.txt": bytes([n]) * 30_000 for n in range(64)}
    for name in "near.tar", "far.tar":
        records.write_tar(tmp_path / name, members)
    paths = [str(tmp_path / "near.tar"), f"{server.url}/far.tar"]
    pipe = pipeline(lambda: fn.readers.webdataset(paths=paths, ext="txt"), 4)
    take(pipe, 1)
    records.write_tar(tmp_path / "new", members | {"0.txt": bytes(31_000)})
    (tmp_path / "new").replace(tmp_path / changed)
    with pytest.raises(RuntimeError, match=rf"{changed}.*has changed since it was opened"):
        for _ in range(64):
            assert {text.tobytes() for text in take(pipe, 1)} <= set(members.values())


def test_an_array_that_changes_after_its_header_is_read(server, tmp_path):
    np.save(tmp_path / "a.npy", np.zeros(90000, np.uint8))

    def overwrite(seen):
        if seen.range[0]:
            np.save(tmp_path / "a.npy", np.ones(90000, np.int8))

    server.fault = overwrite
    graph = lambda: fn.readers.numpy(files=[f"{server.url}/a.npy"], roi_start=[80000])  # noqa: E731
    with pytest.raises(RuntimeError, match=r"a\.npy: it has changed"):
        pipeline(graph, 1, exec_pipelined=False, exec_async=False).run()


def test_skipping_gives_the_batches_that_it_gives_on_disk(server, tmp_path):
    for number in (1, 2, 40):
        (tmp_path / f"{number}.bin").unlink()
    with pytest.raises(RuntimeError, match=r"/1\.bin: the server answered 404"):
        separate(server.url).run()
    pipe = separate(server.url, on_error="skip")
    assert_same(take(pipe), take(separate(str(tmp_path), on_error="skip")))
    assert {entry.source for entry in pipe.skipped} == {f"{server.url}/{i}.bin" for i in (1, 2, 40)}


def test_a_failure_ahead_of_need_is_forgiven(server):
    pipe = separate(server.url, exec_pipelined=False, exec_async=False)
    server.fault = lambda seen: 403 if seen.target == "/4.bin" else None
    take(pipe, 1)
    (reader,) = (step.source for step in pipe._runtime.executor._steps if step.source)
    wait_until(lambda: any(piece.request.fault for piece in reader.source.remote._pieces.values()))
    server.fault = lambda seen: None
    assert_same(take(pipe, 1), PAYLOADS[4:8])


def test_skipping_gives_up_on_a_server_that_is_down(server):
    pipe = separate(server.url, on_error="skip")
    server.fault = lambda seen: 403
    with pytest.raises(RuntimeError, match=r"Too much of the data is bad.*403 Forbidden"):
        pipe.run()


def test_paths_and_urls_mix(server, tmp_path):
    (tmp_path / "list.txt").write_text(f"0.bin 0\n{server.url}/1.bin 1\n")
    pipe = pipeline(lambda: fn.readers.file(file_list=str(tmp_path / "list.txt"))[0])
    assert_same(take(pipe, 1), PAYLOADS[:2])


def test_a_web_folder_cannot_be_listed(server):
    with pytest.raises(RuntimeError, match="cannot be listed, so give `file_list`"):
        pipeline(lambda: fn.readers.file(file_root=server.url)[0]).build()


def test_requests_stop_with_their_pipeline(server, monkeypatch):
    monkeypatch.setenv("FEEDLINE_REMOTE_ATTEMPTS", "30")
    server.fault = lambda seen: 503 if int(seen.target[1:-4]) >= 4 else None
    pipe = separate(server.url, exec_pipelined=False, exec_async=False)
    take(pipe, 1)
    del pipe
    gc.collect()
    wait_until(lambda: not _pool._unfinished)


def test_https_checks_the_certificate(server, tmp_path, monkeypatch):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))])
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed, pem = draft.add_extension(address, False).sign(key, hashes.SHA256()), serialization
    (tmp_path / "public.pem").write_bytes(signed.public_bytes(pem.Encoding.PEM))
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    (tmp_path / "private.pem").write_bytes(private)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "public.pem", tmp_path / "private.pem")
    with Server(tmp_path, tls) as secure:
        with pytest.raises(RuntimeError, match="certificate is not trusted"):
            packed(secure.url)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "public.pem"))
        assert_same(take(packed(secure.url)), PAYLOADS)


SCRIPT = """
import os, sys
import feedline
def build():
    graph = lambda: feedline.fn.readers.mxnet(path=[sys.argv[1]] * 20)[0]
    pipe = feedline.pipeline_def(graph)(batch_size=4)
    pipe.build()
    return pipe
"""


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
@pytest.mark.parametrize("stage", ["build", "run"])
def test_ctrl_c_does_not_wait_for_the_server(server, stage, monkeypatch):
    monkeypatch.setenv("FEEDLINE_REMOTE_TIMEOUT", "600")
    stalled, released = threading.Event(), threading.Event()

    def stall(seen):
        if stage == "build" or seen.range == (0, 16 * RECORD):
            stalled.set()
            released.wait(2 * PATIENCE)

    server.fault = stall
    script = f"{SCRIPT}import signal; signal.signal(2, signal.default_int_handler); build().run()"
    command = [sys.executable, "-c", script, f"{server.url}/a.rec"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        try:
            assert stalled.wait(PATIENCE)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=PATIENCE / 3)[1].endswith("KeyboardInterrupt\n")
        finally:
            child.kill()
            released.set()


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_forked_process_is_told_why_it_cannot_read(server):
    script = f"""{SCRIPT}
import signal
build()
if not os.fork():
    signal.alarm({PATIENCE // 2})
    build()
os.wait()
"""
    command = [sys.executable, "-c", script, f"{server.url}/a.rec"]
    child = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert "was forked after its parent had read from a URL" in child.stderr
