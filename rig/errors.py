"""What can go wrong with a device. A message names the cause and what to do."""


class RigError(Exception):
    """A fault that the operator can act on."""


class ProfileError(RigError):
    """The rig profile is missing, unreadable or unsafe."""


class RigBusyError(RigError):
    """Another program holds the rig."""


class CameraError(RigError):
    """A camera is missing, stalled, frozen or refused a setting."""


class DriverMissingError(CameraError):
    """The camera maker's driver is not installed, or is too old."""


class TableError(RigError):
    """The table refused a move, or cannot prove that it arrived."""


class ZeroLostError(TableError):
    """The controller no longer knows where 0° is."""


class CancelledError(Exception):
    """A wait ended because the operator stopped the rig."""
