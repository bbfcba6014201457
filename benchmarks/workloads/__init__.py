"""The graphs, features and models that are measured."""
