"""Stand-ins beneath the real drivers: a native uEye library and serial controllers on a pty."""
