"""What the lock, the alarms and the signals do. Reads no clock and touches no pin."""
