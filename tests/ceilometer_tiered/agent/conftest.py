import pytest

from tests.support.node.agent import Agent


@pytest.fixture
def agent(tmp_path, caplog):
    with Agent(tmp_path) as agent:
        yield agent
    # Failing open would otherwise hide a fault from every test that expects stock's samples.
    if not getattr(agent, "expects_failure", False):
        messages = [record.getMessage() for record in caplog.get_records("call")]
        assert not [text for text in messages if "after an error in a polling" in text]
        assert not [text for text in messages if "Continue after error" in text]
