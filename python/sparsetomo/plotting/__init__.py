"""Figures of maps, results and scan layouts. `sparsetomo.plots` is its interface."""
