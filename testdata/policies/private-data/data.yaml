private:
  directories: [customers]
