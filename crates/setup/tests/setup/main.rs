mod damaged;
