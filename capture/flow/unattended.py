"""The choices that can be made with nobody at the keyboard, which is what --yes asks for."""

from capture.flow import actions as do
from capture.flow.actions import Action
from capture.flow.state import Snapshot, State
from capture.flow.zero_check import ZeroVerdict


def unattended_action(snapshot: Snapshot) -> Action | None:
    """Take each stop as it comes out, and finish. `None` where only a person can answer.

    On a real rig that is so for the empty chair, the zero, a seated eye, an angle set by hand,
    and a session whose images speak against its labels.
    """
    current, table = snapshot.current, snapshot.table
    match snapshot.state:
        case State.READY | State.FACTS | State.CONDITION:
            return do.Proceed()
        case State.ZERO if table.is_ready_to_home:
            return do.SetZero()
        case State.ALIGN:
            return do.StartSweep()
        case State.REVIEW if current and (snapshot.simulated or not current.has_wrong_label):
            return do.NextEye() if current.next_eye else do.Finish()
        case State.FINISHED if current:
            return do.NextCondition() if current.following else do.Leave()
    return _simulated_operator(snapshot) if snapshot.simulated else None


def _simulated_operator(snapshot: Snapshot) -> Action | None:
    table, check = snapshot.table, snapshot.current.zero_check if snapshot.current else None
    match snapshot.state:
        case State.SEAT:
            return do.Seat()
        case State.TURN_BY_HAND:
            return do.ConfirmAngle()
        case State.CHECK_ZERO if check and check.verdict is ZeroVerdict.UNKNOWN:
            return do.TrustZero()
        # A zero that the cameras found wrong would be just as wrong if set here again.
        case State.ZERO if not (check and check.verdict is ZeroVerdict.WRONG):
            if not table.chair_is_empty:
                return do.ConfirmEmptyChair()
            must_return = snapshot.allows(do.ReturnToZero()) and abs(table.angle_deg) > 0.05
            return do.ReturnToZero() if must_return else do.SetZero()
    return None
