"""The stages of scripts/test. They have an option of their own, so that `-m` and `-k` stay free to narrow each."""

MARKED_STAGES = {"agents": "real_agent", "real": "real_model"}


def pytest_addoption(parser):
    parser.addoption("--stage", choices=("quick", *MARKED_STAGES), help="only the tests of one stage")


def stage_of(item):
    return next((stage for stage, marker in MARKED_STAGES.items() if item.get_closest_marker(marker)), "quick")


def pytest_collection_modifyitems(config, items):
    if stage := config.getoption("stage"):
        config.hook.pytest_deselected(items=[item for item in items if stage_of(item) != stage])
        items[:] = [item for item in items if stage_of(item) == stage]
