"""What a CUDA graph needs, as far as a CPU can show it."""

import contextlib
import sys

import own_networks
import pytest
import torch
from spreading import learner_of, tiny_config
from torch.fx.experimental.proxy_tensor import make_fx

from pilegym.train.learning import graphs, model
from pilegym.train.runs.trainer import Trainer, first_checkpoint


class HostTensors(torch.utils._python_dispatch.TorchDispatchMode):
    """Notes each operation that is given a tensor from the host, which a capture cannot copy."""

    found = ()

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        leaves = torch.utils._pytree.tree_leaves((arguments, options))
        if any(isinstance(each, torch.Tensor) and each.is_cpu and each.ndim for each in leaves):
            self.found += (function,)
        return function(*arguments, **options or {})

    class Constants(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            assert function not in (torch.tensor, torch.Tensor.new_tensor)
            return function(*arguments, **options or {})


@pytest.mark.parametrize("algorithm", ["ppo", "pqn"])
@pytest.mark.parametrize("policy", ["relational", "mlp"])
@pytest.mark.parametrize("env_id", ["PileOn4x1-v0", "StealThePile2p-v0"])
def test_the_captured_functions_never_need_a_value(env_id, policy, algorithm, monkeypatch):
    """A meta tensor has none, so a read fails, and so does a shape that depends on one."""
    monkeypatch.setattr(model, "find_device", lambda _: torch.device("meta"))
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: contextlib.nullcontext())
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: False)
    monkeypatch.setattr(
        sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", lambda _: None
    )
    monkeypatch.setattr(torch, "_fused_adam_", lambda *_, **__: None)
    learner = learner_of(env_id, policy=policy, algorithm=algorithm)
    seen = [learner.model.tensor(each) for each in learner.engine.reset(0)[:2]]
    with HostTensors() as host, HostTensors.Constants():
        with torch.no_grad():
            _, choices, *numbers = learner.act(*seen)
        targets = (*numbers, numbers[0]) if algorithm == "ppo" else numbers[:1]
        (metrics,) = learner.optimiser_step(*seen, choices, *targets)
    assert (choices.shape, metrics.is_meta, host.found) == ((4,), True, ())


def traced(call, device):
    """Like a graph, a trace keeps the tensor operations alone, and freezes what Python computed."""
    call()
    return torch.no_grad()(make_fx(call)())


def trained(monkeypatch, record, **settings):
    """The weights, moments and metrics after three updates, of which the last is shorter."""
    fixed = {"steps": 80, "validation_deals": 0, "precision": "float32"}
    config = tiny_config("PileOn4x1-v0", **fixed, **settings)
    trainer = Trainer(config, first_checkpoint(config))
    own = trainer.learner.model
    own.network.scores_all_actions = False  # so that every action gets a column, as on a GPU
    own.graphs.enabled = record is not None
    monkeypatch.setattr(graphs, "record", record)
    timed = ("time", "seconds", "cpu_seconds", "env_share", "steps_per_second")
    metrics = [{k: v for k, v in row.items() if k not in timed} for row in trainer.updates()]
    return (own.state(), metrics), own.graphs.enabled


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    "settings", [{"policy": "mlp"}, {"policy": "mlp", "algorithm": "pqn", "optimizer": "adam"}]
)
def test_replays_train_exactly_as_plain_calls(settings, monkeypatch):
    found, enabled = trained(monkeypatch, traced, **settings)
    assert enabled
    assert_same(found, trained(monkeypatch, None, **settings)[0])


def failing(call, device):
    if len(call()) == 1:  # the optimiser step, once it has changed the weights
        raise RuntimeError("operation not permitted when stream is capturing\nand so on")
    return call


def frozen(call, device):
    outputs = call()
    return call if len(outputs) > 1 else lambda: outputs


@pytest.mark.parametrize(("record", "cause"), [(failing, "is capturing$"), (frozen, "differs")])
def test_a_failed_capture_leaves_no_trace_and_training_goes_on(record, cause, monkeypatch):
    settings = {"policy": own_networks.Plain}  # it has dropout and a running statistic
    with pytest.warns(UserWarning, match=f"without CUDA graphs: .*{cause}") as warned:
        found, enabled = trained(monkeypatch, record, **settings)
    assert (enabled, len(warned)) == (False, 1)
    assert_same(found, trained(monkeypatch, None, **settings)[0])


def test_a_users_class_gets_graphs_only_if_it_asks_itself():
    asking = type("Asking", (own_networks.Plain,), {"cuda_graphs": True})
    heir = type("Heir", (asking,), {})
    cases = [("relational", None), ("mlp", None), ("shared", None)]
    cases += [("a:B", cls) for cls in (own_networks.Plain, asking, heir)]
    assert [graphs.wanted(*case) for case in cases] == [True, True, False, False, True, False]
