const int max_dbm = 14;
