"""The benchmark's plain peers compute what jaxphase does. Nothing here is timed."""

import pytest

from bench import pipeline, worker
from bench.output import results_table


@pytest.mark.parametrize("case", [lambda side: pipeline.iotd(side, 20_000, 40), lambda side: pipeline.decode(side, 20)])
def test_numpy_peers_agree(case, monkeypatch):
    monkeypatch.setattr(pipeline, "measure", lambda *_, **__: {})
    assert case("ours")["check"] == pytest.approx(case("numpy")["check"], rel=1e-4)


def test_a_missing_peer_is_reported():
    row = {
        "case": "graphs",
        "peer": "x",
        "ratio": None,
        "unit": "graphs/s",
        "throughput": 200.0,
        "quartiles": [190, 210],
    }
    assert "x is not installed" in results_table(
        [row | {"matrix_share": None, "peer_settings": {"x": "x is not installed"}}]
    )


@pytest.mark.parametrize(("peer", "tuned"), [(False, [True]), (True, [])])
def test_a_peer_keeps_its_own_allocator_settings(peer, tuned, monkeypatch):
    calls = []
    monkeypatch.setenv("JAX_ENABLE_COMPILATION_CACHE", "true")
    monkeypatch.setattr(worker, "tune_jax", lambda: calls.append(True))
    worker.main("timing.peak_megabytes", {}, peer)
    assert calls == tuned
