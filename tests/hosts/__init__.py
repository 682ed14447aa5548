"""The matrix of hosts: roots and namespaces on this machine, in which a user tries pinlab."""
