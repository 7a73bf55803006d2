"""The evidence report, the exports, and clinician review."""
