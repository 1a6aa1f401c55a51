"""Turns chunks of audio into song-level features."""
