"""Warnings about a study, each with a stable code, its consequence and a remedy."""
