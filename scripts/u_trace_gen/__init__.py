"""The parts of u_trace.py."""
