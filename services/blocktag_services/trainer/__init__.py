"""Learns from the labels, and promotes the result."""
