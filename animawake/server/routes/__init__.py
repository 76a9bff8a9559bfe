"""The routes, by resource. A route function's docstring is its public description in OpenAPI."""
