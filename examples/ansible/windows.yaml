# These tasks need the ansible.windows collection. docs/internals/tests.md says what is not tested.
- name: Make the folder
  ansible.windows.win_file:
    path: "{{ fblab_dir }}"
    state: directory

- name: Bring fblab, the kits, the matrix and its files
  ansible.windows.win_copy:
    src: "{{ item.0 }}"
    dest: "{{ fblab_dir }}/{{ item.1 }}/"
  loop: "{{ [[[here, fblab_exe | default('fblab.exe')] | path_join, '']] + cargo }}"

# The lab runs in the background, so it goes on if the connection ends.
- name: Run the lab
  ansible.windows.win_command:
    argv: "{{ [fblab_dir ~ '/' ~ (fblab_exe | default('fblab.exe') | basename)] + arguments }}"
    chdir: "{{ fblab_dir }}"
  async: "{{ longest }}"
  poll: "{{ fblab_poll | default(15) }}"
  throttle: "{{ fblab_at_once | default(0) }}"
  register: measured
  failed_when: measured.rc | default(-1) not in finished_with
  ignore_errors: true

- name: Collect what it measured, even if it stopped
  ansible.builtin.fetch:
    src: "{{ fblab_dir }}/{{ lab }}/{{ item }}"
    dest: "{{ results }}/{{ item }}"
    flat: true
    fail_on_missing: false
  loop: "{{ collected }}"

- name: Free the copies
  ansible.windows.win_command:
    argv: ["{{ fblab_dir }}/{{ fblab_exe | default('fblab.exe') | basename }}", clean]
    chdir: "{{ fblab_dir }}"
  when: not fblab_keep_copies | default(false) | bool

- name: Count this host as failed
  ansible.builtin.fail:
    msg: "{{ measured.stderr_lines[-4:] | join(' ') if measured.stderr_lines is defined else measured.msg }}"
  when: measured is failed
