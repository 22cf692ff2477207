"""What may leave the data holder's hands. All that is written passes `gate.release` once. See docs/privacy.md."""
