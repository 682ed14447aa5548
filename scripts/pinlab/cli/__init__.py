"""The commands of `lab`. A module NAME here that defines `command` is `lab NAME`."""
