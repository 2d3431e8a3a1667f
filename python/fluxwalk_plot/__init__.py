"""Figures of fluxwalk's results and sweeps."""
