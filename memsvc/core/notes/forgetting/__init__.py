"""The parts of `forget`: what is wanted, taking it out of notes and records, and what remains."""
