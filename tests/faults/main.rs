//! Full disks, kills, races and broken servers.
