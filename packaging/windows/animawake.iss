; Inno Setup 6.3 or later. After `pyinstaller build.spec`:  iscc /DVersion=0.1.0 packaging\windows\animawake.iss
; animawakew.exe is the tray app. animawake.exe is the console program, for the command line and MCP.

[Setup]
AppId=animawake
AppName=animawake
AppVersion={#Version}
DefaultDirName={autopf}\animawake
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
CloseApplications=force
UninstallDisplayIcon={app}\animawakew.exe
SourceDir=..\..
LicenseFile=LICENSE
OutputDir=dist
OutputBaseFilename=animawake-{#Version}-setup
SolidCompression=yes
WizardStyle=modern

[InstallDelete]
; An upgrade must not mix two versions' libraries.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "dist\animawake\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\animawake"; Filename: "{app}\animawakew.exe"

[Registry]
; The app writes this value when it is asked to start at login.
Root: HKCU; Subkey: "Software\Microsoft\Windows\CurrentVersion\Run"; ValueType: none; ValueName: "animawake"; Flags: dontcreatekey uninsdeletevalue

[Run]
Filename: "{app}\animawakew.exe"; Description: "Open animawake"; Flags: nowait postinstall skipifsilent
