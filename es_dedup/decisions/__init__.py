"""People's verdicts, which overrule a method's."""
