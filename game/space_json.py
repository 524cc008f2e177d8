"""Spaces as JSON, so that a saved agent knows what it plays without the environment."""

from typing import Any

import numpy as np
from gymnasium import spaces


def space_to_json(space: Any) -> dict[str, Any]:
    """Takes the spaces that `Interface` accepts."""
    if isinstance(space, spaces.Dict):
        keys = sorted(space.spaces, key=str)
        return {"type": "Dict", "members": [[key, space_to_json(space[key])] for key in keys]}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "members": [space_to_json(member) for member in space.spaces]}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "n": int(space.n), "start": int(space.start)} | (
            {} if space.dtype == np.int64 else {"dtype": str(space.dtype)}
        )
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", "shape": list(space.shape)}
    dtype = str(space.dtype)
    if isinstance(space, spaces.MultiDiscrete):
        return {
            "type": "MultiDiscrete",
            "n": space.nvec.tolist(),
            "start": space.start.tolist(),
            "dtype": dtype,
        }
    low, high = _bound_to_json(space.low), _bound_to_json(space.high)
    return {"type": "Box", "shape": list(space.shape), "dtype": dtype, "low": low, "high": high}


def space_from_json(saved: dict[str, Any]) -> spaces.Space:
    match saved["type"]:
        case "Dict":
            return spaces.Dict([(key, space_from_json(member)) for key, member in saved["members"]])
        case "Tuple":
            return spaces.Tuple([space_from_json(member) for member in saved["members"]])
        case "Discrete":
            return spaces.Discrete(saved["n"], start=saved["start"], dtype=saved.get("dtype", "int64"))
        case "MultiBinary":
            return spaces.MultiBinary(saved["shape"][0] if len(saved["shape"]) == 1 else saved["shape"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(saved["n"], start=saved["start"], dtype=saved["dtype"])
    dtype = saved["dtype"]
    low, high = (np.broadcast_to(np.array(saved[end], dtype), saved["shape"]) for end in ("low", "high"))
    return spaces.Box(low.copy(), high.copy(), dtype=dtype)


def _bound_to_json(bound: np.ndarray) -> Any:
    if bound.size and (bound == bound.flat[0]).all():
        bound = np.asarray(bound.flat[0])
    # Floats are written as text because JSON has no infinity.
    return (bound.astype(str) if bound.dtype.kind == "f" else bound).tolist()
