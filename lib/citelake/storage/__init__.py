"""Names, lists, atomically writes and unpacks files, on local disks or in object stores."""
