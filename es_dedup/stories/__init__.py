"""Stories, ranked: who was first, who copied, and who rewrote how much."""
