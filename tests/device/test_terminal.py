from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from device import events
from device.link import Matched, Seeing
from device.settings import DoorSettings
from device.store.records import Finger, Person
from device.store.roster import Roster
from device.terminal import READER_SILENCE_S, Terminal, Wiring
from drivers.protocols import Signal
from drivers.simulated.parts import SimulatedFeedback, SimulatedRelay
from models.reasons import Reason


class Rig:
    """A terminal whose reader says what the test tells it to."""

    def __init__(self, exit_stuck=False):
        self.now, self.events, self.inbox, self.restarts = 0.0, [], [], 0
        self.roster = Roster()
        self.roster.people["p"] = Person("Ann", admin=False)
        self.roster.fingers["known"] = Finger("p", "index", 0)
        buttons = (SimpleNamespace(is_pressed=level) for level in (False, exit_stuck, True))
        self.wiring = Wiring(SimulatedRelay(), SimulatedFeedback(), *buttons)
        self.terminal = Terminal(
            DoorSettings(), self.wiring, self, self.roster, self.events.append, self.now
        )

    def reports(self):
        taken, self.inbox = self.inbox, []
        return taken

    def press_admin(self):
        pass

    def restart(self):
        self.restarts += 1

    def tick(self, *reports, after=0.01):
        self.inbox += reports
        self.now += after
        self.terminal.tick(self.now)


def test_a_match_opens_and_signals():
    rig = Rig()
    rig.tick(Matched("known", 0))
    assert rig.events == [events.Granted("Ann", "index"), events.RelayChanged(True)]
    assert list(rig.wiring.feedback.history) == [Signal.GRANTED]


def test_a_decision_more_than_a_second_old_is_dropped():
    rig = Rig()
    rig.tick(Matched("known", 0), after=1.1)
    assert rig.events == [events.Retry(Reason.TOO_LATE)]


def test_a_removal_that_the_reader_has_not_heard_of_still_denies():
    rig = Rig()
    del rig.roster.fingers["known"]
    rig.tick(Matched("known", 0))
    assert rig.events == [events.Denied(Reason.UNKNOWN_FINGER)]


def test_a_silent_reader_is_restarted_once_and_the_fault_clears():
    rig = Rig()
    rig.tick(Seeing(frozenset()))
    rig.tick(after=READER_SILENCE_S + 0.1)
    rig.tick(after=READER_SILENCE_S + 0.1)
    rig.tick(Seeing(frozenset()))
    assert rig.restarts == 1
    assert [type(event).__name__ for event in rig.events[1:]] == ["Fault", "FaultCleared", "Ready"]


def test_two_faults_that_clear_together_end_the_fault_signal():
    rig = Rig()
    rig.tick(Seeing(frozenset()))
    rig.tick(Seeing(frozenset({events.FaultKind.NO_LIGHT, events.FaultKind.DIRTY_WINDOW})))
    assert rig.wiring.feedback.history[-1] is Signal.FAULT
    rig.tick(Seeing(frozenset()))
    assert rig.wiring.feedback.history[-1] is Signal.READY


def test_an_exit_button_that_is_stuck_at_start_up_does_not_open():
    rig = Rig(exit_stuck=True)
    for _ in range(50):
        rig.tick()
    assert rig.events == []


def test_stopping_locks_and_may_be_repeated():
    rig = Rig()
    rig.tick(Matched("known", 0))
    rig.terminal.stop(rig.now)
    rig.terminal.stop(rig.now)
    assert rig.events[1:] == [events.RelayChanged(True), events.RelayChanged(False)]


INPUTS = ["known", "stranger", "late", "exit_button", "admin_button", "door_contact", "nothing"]


@given(st.lists(st.tuples(st.sampled_from(INPUTS), st.sampled_from([0.01, 0.5, 3])), max_size=60))
def test_the_lock_is_released_only_for_a_cause_and_never_past_its_time(inputs):
    rig, caused_at = Rig(), float("-inf")
    for name, after in inputs:
        rig.events.clear()
        if button := getattr(rig.wiring, name, None):
            button.is_pressed = not button.is_pressed
        matches = {
            "known": [Matched("known", rig.now + after)],
            "stranger": [Matched("stranger", rig.now + after)],
            "late": [Matched("known", rig.now - 2)],
        }
        rig.tick(*matches.get(name, []), after=after)
        if events.ExitPressed() in rig.events:
            assert rig.wiring.exit_button.is_pressed
        if name == "known" or events.ExitPressed() in rig.events:
            caused_at = rig.now
        assert rig.wiring.relay.is_on == (rig.now < caused_at + 5)
