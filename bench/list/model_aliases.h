/* The names that people use for CPUs, besides those of the catalog's sets. */
#pragma once

/*
 * Returns true if `alias`, which has no spaces, dashes or underscores, stands for the catalog set
 * `set_name`. A final "p" or "e" selects one core type of a hybrid.
 */
bool model_alias_has_set(const char *alias, const char *set_name);
