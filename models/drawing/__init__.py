"""Pictures of what a model saw. matplotlib is imported only to draw one."""
