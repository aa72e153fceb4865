"""The plugins that ship with imgbrowse. They use only `imgbrowse.api`."""
