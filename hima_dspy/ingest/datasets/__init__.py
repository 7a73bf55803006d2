"""Labelled data sets: DAIC-WOZ and E-DAIC as downloaded, and tables of people."""
