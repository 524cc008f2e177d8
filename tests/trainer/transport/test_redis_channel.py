import subprocess
import traceback
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from benchmarks.distributed.redis_process import free_port
from trainer.errors import RunInputError
from trainer.transport import redis_channel, redis_server
from trainer.transport.redis_channel import Board, Offer, RedisChannel, running_runs
from trainer.transport.redis_server import RedisServer

OFFER = Offer(b"first", 2, b"brief", 7, b"weights")


def yes():
    return True


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(redis_server, "_FIRST_CONTACT_SECONDS", 0.3)
    monkeypatch.setattr(redis_channel, "LEASE_SECONDS", 60)


@pytest.fixture
def channel(start_redis):
    channel = RedisChannel(RedisServer(start_redis().url), "a [run]")
    assert channel.publish(OFFER, yes)
    return channel


def test_a_full_list_holds_the_actor(channel):
    channel.send(b"first", b"1", yes)
    channel.send(b"first", b"2", yes)
    with ThreadPoolExecutor() as pool:
        late = pool.submit(channel.send, b"first", b"3", yes)
        assert wait([late], 0.3).not_done
        assert channel.take(yes)[0] == b"1"
        late.result(30)
    assert [channel.take(yes) for _ in range(3)] == [(b"2", 1), (b"3", 0), None]


def test_nothing_piles_up_for_a_learner_that_has_gone(channel):
    assert not channel.send(b"earlier", b"1", yes)
    assert channel.take(yes) is None
    channel.send(b"first", b"2", yes)
    channel.leave(b"first", "", yes)
    channel.send(b"first", b"3", yes)
    assert channel.server.client.keys() == []


def test_weights_travel_only_when_they_are_new(channel):
    seen = channel.look("weights", Board(), yes)
    assert seen.news == b"weights"
    assert channel.look("weights", seen, yes).news == b""
    channel.publish(OFFER._replace(version=8, weights=b"newer"), yes)
    assert channel.look("weights", seen, yes).news == b"newer"


def test_a_run_has_one_learner(channel, monkeypatch):
    assert not channel.publish(OFFER._replace(token=b"second"), yes)
    channel.leave(b"second", "steps", yes)
    assert running_runs(channel.server, yes) == ["a [run]"]
    monkeypatch.setattr(redis_channel, "LEASE_SECONDS", 0)
    with pytest.raises(RunInputError, match="another learner has the run"):
        channel.wait_until_free()
    channel.leave(b"first", "steps", yes)
    assert channel.look("brief", Board(), yes) == Board(ended=b"steps")


def test_a_server_that_forbids_scripts_is_refused(channel):
    channel.server.client.execute_command("ACL SETUSER default -eval")
    with pytest.raises(RunInputError, match="no permissions to run the 'eval' command"):
        channel.wait_until_free()


def test_a_password_comes_from_the_address_or_the_environment(start_redis, monkeypatch):
    port = start_redis("--requirepass", "s3cr/t").port
    assert RedisServer(f"redis://:s3cr%2Ft@127.0.0.1:{port}/1").address == f"127.0.0.1:{port}"
    with pytest.raises(RunInputError, match="wants another password"):
        RedisServer(f"127.0.0.1:{port}")
    monkeypatch.setenv("A3C_REDIS_PASSWORD", "s3cr/t")
    assert RedisServer(f" 127.0.0.1:{port} ").client.ping()


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("redis://:s3cret@127.0.0.1:{port}", "wants another password"),
        ("redis://127.0.0.1:{port}?password=s3cret", "wants another password"),
        ("redis://:s3cret@127.0.0.1:{closed}", "cannot reach Redis at 127.0.0.1"),
        ("redis://:s3cret/more@127.0.0.1:{port}", "must look like"),
        ("redis://:s3cret@127.0.0.1:port", "must look like"),
        ("unix://:my/s3cret@/redis.sock", "must look like"),
        ("http://:s3cret@127.0.0.1:{port}", "must look like"),
        ("redis://:s3cret@127.0.0.1:{port}?colour=red", "option"),
    ],
)
def test_no_refusal_shows_the_password(start_redis, address, cause):
    url = address.format(port=start_redis("--requirepass", "right").port, closed=free_port())
    with pytest.raises(RunInputError, match=cause) as refusal:
        RedisServer(url)
    assert "s3cret" not in "".join(traceback.format_exception(refusal.value))


def test_tls_works_and_checks_the_certificate(start_redis, program):
    request = (
        "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([program("openssl"), *request.split()], check=True, capture_output=True)
    flags = "--port 0 --tls-cert-file cert --tls-key-file key --tls-auth-clients no"
    url = start_redis(*flags.split(), port_flag="--tls-port").url.replace("redis:", "rediss:")
    channel = RedisChannel(RedisServer(f"{url}?ssl_ca_certs={Path('cert').resolve()}"), "run")
    channel.publish(OFFER, yes)
    assert channel.look("brief", Board(), yes).news == b"brief"
    with pytest.raises(RunInputError, match="certificate verify failed"):
        RedisServer(url)


@pytest.mark.parametrize(("path", "flags"), [("", ()), ("/1", ()), ("", ("--rename-command", "INFO", ""))])
def test_a_cluster_is_refused_by_name(start_redis, path, flags):
    url = start_redis("--cluster-enabled", "yes", "--cluster-port", str(free_port()), *flags).url
    with pytest.raises(RunInputError, match="runs in cluster mode"):
        RedisChannel(RedisServer(url + path), "run").publish(OFFER, yes)
