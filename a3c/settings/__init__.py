"""The settings that all algorithms share, and how any setting is read and checked."""
