const int max_dbm = 27;
