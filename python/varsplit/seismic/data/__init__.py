"""Catalogues, waveforms and splits: all that a picker learns from or is tested on."""
