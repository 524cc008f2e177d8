import pickle
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trainer.transport.frame_packing import pack_frames, unpack_frames
from trainer.transport.messages import BadMessageError, pack, unpack

GOOD = pack({"name": "é"}, {"x": np.arange(6.0).reshape(2, 3).T, "one": np.float32(2)}, compress=False)


def enveloped(header, body=b""):
    return GOOD[:4] + zlib.compress(len(header).to_bytes(4, "little") + header + body)


def test_a_message_arrives_whole():
    header, arrays = unpack(GOOD, 1000)
    assert header == {"name": "é"}
    assert arrays["x"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert arrays["one"].shape == ()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not an a3c message"),
        (pickle.dumps({"x": 1}), "not an a3c message"),
        (b"a3c\x02" + GOOD[4:], "version 2"),
        (GOOD[:-9], "cut short"),
        (GOOD + bytes(10_000), "over the limit"),
        (pack({}, {"x": np.zeros(100_000)}, compress=True), "inflates to more than"),
        (enveloped(b"{"), "malformed"),
        (enveloped(b"[" * 5000), "malformed"),
        (enveloped(b"{}", b"no arrays"), "malformed"),
        (pack([], {}, compress=False), "not a JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_with_the_cause(data, cause):
    with pytest.raises(BadMessageError, match=cause):
        unpack(data, 10_000)


def test_any_changed_byte_is_noticed():
    for place in range(len(GOOD)):
        with pytest.raises(BadMessageError):
            unpack(GOOD[:place] + bytes([GOOD[place] ^ 1]) + GOOD[place + 1 :], 1000)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.integers(0, 2**32), st.integers(1, 4), st.sampled_from([1, 3]), st.sampled_from(["uint8", "float32"]))
def test_stacks_come_back_exactly_and_a_shared_frame_is_sent_once(seed, depth, channels, dtype):
    random = np.random.default_rng(seed)
    film = random.integers(256, size=(6 + depth, 2, 5, 4, channels)).astype(dtype)
    stacks = np.stack([np.concatenate(film[t : t + depth], axis=-1) for t in range(7)])
    assert len(pack_frames(stacks, depth)[0]) == 2 * len(film)
    stacks[3, 1] = random.integers(256, size=stacks.shape[2:])  # as after a reset
    np.testing.assert_array_equal(unpack_frames(*pack_frames(stacks, depth), stacks.shape, depth), stacks, strict=True)


def test_frames_that_do_not_make_whole_stacks_are_refused():
    stacks = np.arange(48, dtype=np.uint8).reshape(3, 1, 2, 2, 4)
    frames, sent = pack_frames(stacks, 4)
    with pytest.raises(BadMessageError, match="size and number"):
        unpack_frames(frames[1:], sent, stacks.shape, 4)
    sent[0, 0, 0] = False
    with pytest.raises(BadMessageError, match="whole stacks"):
        unpack_frames(frames[1:], sent, stacks.shape, 4)
