"""Setting the table's zero, and backing off an end stop, for both sessions and rig-check."""

import threading
from dataclasses import dataclass, replace
from enum import Enum, auto

from capture.flow import actions as do
from capture.flow.actions import Action
from capture.flow.prompt import Choice, Note, Prompt
from rig.arm import Arm
from rig.errors import ZeroConflictError
from rig.table import SIGN_OF_SIDE, EndStop

ACTIONS = (do.ConfirmEmptyChair, do.Jog, do.ReturnToZero, do.SetZero, do.ReplaceZero, do.BackOff)


class Zero(Enum):
    NONE = auto()
    DOUBTED = auto()  # the controller has one, but images contradict it
    UNCHECKED = auto()  # the cameras have not looked yet, so the arm makes no wide swing
    CHECKED = auto()


@dataclass(frozen=True)
class TableStatus:
    """What is known of the table between two actions."""

    zero: Zero = Zero.NONE
    doubt: str = ""  # why the zero is doubted
    angle_deg: float = 0.0
    can_home: bool = False
    by_hand: bool = False
    end_stop: EndStop | None = None
    chair_is_empty: bool = False
    contradicts_zero: bool = False  # the operator asked for a zero where the arm is not at 0°

    @property
    def needs_zero(self) -> bool:
        return self.zero in (Zero.NONE, Zero.DOUBTED)

    @property
    def is_ready_to_home(self) -> bool:
        return self.can_home and self.chair_is_empty and not self.end_stop

    def read_from(self, arm: Arm) -> TableStatus:
        zero = Zero.UNCHECKED if self.zero is Zero.NONE else self.zero
        by_hand = arm.profile.by_hand
        return replace(
            self,
            # A hand-set angle has the scale for its zero, and cannot swing anywhere by itself.
            zero=Zero.CHECKED if by_hand else zero if arm.is_zeroed else Zero.NONE,
            angle_deg=arm.last_angle_deg,
            can_home=arm.can_home,
            by_hand=by_hand,
            end_stop=arm.end_stop,
        )

    def permits(self, action: Action) -> bool:
        """Whether the table allows an action. Moving without a zero needs an empty chair."""
        match action:
            case do.AskForZero():
                return not self.by_hand
            case do.Jog():
                return not self.by_hand and (self.chair_is_empty or not self.needs_zero)
            case do.ReturnToZero():
                return self.chair_is_empty and self.zero is not Zero.NONE
            case do.SetZero() | do.ReplaceZero() | do.BackOff():
                return self.chair_is_empty
        return True


def perform(action: Action, table: TableStatus, arm: Arm, cancel: threading.Event) -> TableStatus:
    """Carry out a choice of `zeroing_prompt`, and return the table's status after it."""
    is_empty = table.chair_is_empty
    match action:
        case do.ConfirmEmptyChair():
            table = replace(table, chair_is_empty=action.is_empty)
        case do.GoBack():
            table = replace(table, contradicts_zero=False)
        case do.CheckRig():
            arm.read_end_stop()
        case do.Jog(by_deg):
            arm.jog(by_deg, cancel, chair_is_empty=is_empty)
        case do.ReturnToZero():
            arm.move_to(0.0, cancel)
        case do.BackOff(side):
            arm.back_off(side, cancel, chair_is_empty=is_empty)
        case do.SetZero() if arm.can_home:
            arm.home(cancel, chair_is_empty=is_empty)
            table = TableStatus()
        case do.SetZero() | do.ReplaceZero():
            try:
                arm.set_zero(chair_is_empty=is_empty, replace=action == do.ReplaceZero())
                table = TableStatus()
            except ZeroConflictError:
                table = replace(table, contradicts_zero=True)
    return table.read_from(arm)


def zeroing_prompt(table: TableStatus, ways_out: tuple[Choice, ...] = ()) -> Prompt:
    if table.end_stop:
        return _end_stop_prompt(table.end_stop, ways_out)
    if table.contradicts_zero:
        return Prompt(
            "Is the arm on its 0° mark?",
            f"By the table's present zero it is at {table.angle_deg:+.1f}°. Look at the pointer. "
            "A zero set away from the mark mislabels every angle, and can swing the arm into its "
            "end stops. Replacing it flags an open session's stops that were taken on it.",
            Choice("back", "It is not on the mark", do.GoBack()),
            (Choice("replace", "It is on the mark: replace the zero", do.ReplaceZero()),),
            tone="warning",
        )
    how = "" if table.can_home else " Then jog the arm onto its 0° mark."
    if table.zero is not Zero.NONE and not table.can_home and abs(table.angle_deg) > 0.5:
        ways_out = (Choice("return", "Move to the present 0°", do.ReturnToZero()), *ways_out)
    notes: tuple[Note, ...] = ((table.doubt, "fault"),) if table.zero is Zero.DOUBTED else ()
    return Prompt(
        "Set the table's zero",
        f"Have the volunteer sit back, clear of the arm.{how}",
        Choice("zero", "Home the table" if table.can_home else "Set zero here", do.SetZero()),
        ways_out,
        notes,
        form="chair" if table.can_home else "jog",
    )


def _end_stop_prompt(end_stop: EndStop, ways_out: tuple[Choice, ...]) -> Prompt:
    back_offs = tuple(
        Choice(side, f"It is on the volunteer's {side}: back off", do.BackOff(side))
        for side in SIGN_OF_SIDE
        if end_stop in (side, "unknown")
    )
    return Prompt(
        "An end stop is open",
        "The arm has hit an end stop, or a switch's wire is cut. Have the volunteer sit back, and "
        "look at the arm. If it stands against an end stop, back it off a short way; then set "
        "zero. If not, mend the switch or its wire.",
        # No default, since the wrong side would press the arm further into the frame.
        others=(*back_offs, Choice("check", "It is mended: check again", do.CheckRig()), *ways_out),
        tone="fault",
        form="chair",
    )
