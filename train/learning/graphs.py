"""CUDA graphs: a function's kernels are recorded once, and then launched all together."""

import gc
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ...agents.neural.weights import Tensors

Call = Callable[[], Sequence[Tensor]]


def wanted(policy: str, cls: type | None) -> bool:
    """Whether a network runs in graphs. A user's class must ask, and its base class cannot."""
    return bool(vars(cls).get("cuda_graphs")) if cls else policy in ("relational", "mlp")


class Graphs:
    """Calls functions of tensors, through a graph for each function and shape of its inputs.

    A graph freezes all that Python computed, so whatever changes between calls must be a tensor
    that is changed in place.

    Args:
        state: Gives the tensors that a function may change. One that a call adds starts at zero.
        enabled: False makes plain calls.
    """

    def __init__(self, state: Callable[[], Tensors], enabled: bool) -> None:
        self.enabled, self._state = enabled, state
        self._recorded: dict[Any, tuple[list[Tensor], Call]] = {}

    def call(self, function: Callable[..., Sequence[Tensor]], *inputs: Tensor) -> Sequence[Tensor]:
        key = function, *(each.shape for each in inputs)
        if self.enabled and key not in self._recorded:
            fixed = [each.clone() for each in inputs]
            try:
                self._recorded[key] = fixed, self._checked(lambda: function(*fixed), fixed[0])
            except RuntimeError as error:
                self.enabled, cause = False, str(error).partition("\n")[0]
                warnings.warn(f"training goes on without CUDA graphs: {cause}", stacklevel=2)
        if not self.enabled:
            return function(*inputs)
        fixed, replay = self._recorded[key]
        for place, given in zip(fixed, inputs, strict=True):
            place.copy_(given)
        return [each.clone() for each in replay()]  # the next replay writes to the same memory

    def _checked(self, call: Call, like: Tensor) -> Call:
        """Record a call, and compare its replay with it. State and generators stay as they were."""
        before = {name: each.detach().clone() for name, each in self._state().items()}

        def undone(run: Callable[[], Any]) -> tuple[Any, list[Tensor]]:
            """What `run` returns, and the state that it would have left."""
            try:
                with torch.random.fork_rng([like.device] if like.is_cuda else []):
                    return run(), [each.detach().clone() for each in self._state().values()]
            finally:
                for name, each in self._state().items():
                    each.detach().copy_(before.get(name, torch.zeros_like(each)))

        outputs, state = undone(call)
        replay: Call = undone(lambda: record(call, like.device))[0]
        replayed, replayed_state = undone(replay)
        pairs = zip([*outputs, *state], [*replayed, *replayed_state], strict=True)
        if not all(torch.allclose(one, other, 1e-3, 1e-5, equal_nan=True) for one, other in pairs):
            raise RuntimeError("a replay differs from the step that it recorded")
        return replay


def record(call: Call, device: torch.device) -> Call:
    """Warm a call up on a stream of its own, and capture it there."""
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
    gc.collect()  # to free an earlier run's graph during the capture would break it
    torch.cuda.synchronize(device)
    with torch.cuda.stream(stream), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Synchronization debug mode")
        try:
            # So that a wait for the host raises here, where it does no harm, and not in the capture
            torch.cuda.set_sync_debug_mode("error")
            for _ in range(3):
                call()
        finally:
            torch.cuda.set_sync_debug_mode("default")
            torch.cuda.synchronize(device)
        try:
            with torch.cuda.graph(graph, stream=stream):
                outputs = call()
        except RuntimeError:  # the generator would go on refusing all draws outside a capture
            generator = torch.cuda.default_generators[device.index]
            generator.graphsafe_set_state(generator.clone_state())
            raise

    def replay() -> Sequence[Tensor]:
        graph.replay()
        return outputs

    return replay
