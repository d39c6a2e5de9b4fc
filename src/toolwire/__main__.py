from toolwire.cli import main

if __name__ == "__main__":  # A worker process imports this module too.
    main()
