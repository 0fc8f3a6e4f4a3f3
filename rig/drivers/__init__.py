"""Drivers for real devices. They are tested against stand-ins and have met no hardware."""
