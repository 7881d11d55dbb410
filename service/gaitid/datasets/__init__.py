"""Folders of labelled sequences, for the commands that train, evaluate and calibrate."""
