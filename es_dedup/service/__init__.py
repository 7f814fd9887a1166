"""An index behind HTTP. It needs the extra `service`."""
