import pytest


@pytest.fixture
def blank_curves(monkeypatch):
    """Drawing the curve takes longer than all else in a tiny run."""
    monkeypatch.setattr("pilegym.train.io.plots.learning_curve", lambda *_: None)
    monkeypatch.setattr("pilegym.train.io.plots.as_bytes", lambda *_: b"")
