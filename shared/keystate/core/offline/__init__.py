"""Offline reinforcement learning. Each algorithm trains a stack of policies, one for each seed and reward."""
