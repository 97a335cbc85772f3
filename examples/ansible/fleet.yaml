# Takes fblab, the kits and a matrix to every host, runs the lab there, collects the results and merges them:
#
#   ansible-playbook -i inventory.ini fleet.yaml -e fblab_matrix=matrix.yaml
#
# With -e fblab_command=rehearse, each host is rehearsed, and the result is a table of the servers against the areas.
#
# Paths on this machine are relative to the current folder. docs/reference/setup.md lists the variables.
- name: Name the folder for the results
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Settle the time once
      ansible.builtin.set_fact:
        fblab_here: "{{ lookup('env', 'PWD') }}"
        fblab_stamp: "{{ now(utc=true, fmt='%Y%m%d-%H%M%S') }}"

    - name: Settle the paths
      ansible.builtin.set_fact:
        fblab_results: "{{ [fblab_here, fblab_out | default('fleet/' ~ fblab_stamp)] | path_join }}"
        fblab_local: "{{ [fblab_here, fblab_program] | path_join if fblab_program is defined else lookup('pipe', 'command -v fblab') }}"

    - name: Refuse a folder whose old results would stand in for a host that fails
      ansible.builtin.assert:
        that: fblab_results is not exists
        fail_msg: "{{ fblab_results }} exists. Give another fblab_out."

    # If a folder stays empty, the merged report says that its host is missing.
    - name: Make a folder for each host
      ansible.builtin.file:
        path: "{{ fblab_results }}/{{ item }}"
        state: directory
        mode: u=rwx,go=rx
      loop: "{{ query('inventory_hostnames', fblab_hosts | default('all')) }}"

# Ansible skips the merge if every host of a play fails. So this machine, which cannot fail here, is in the play too.
- name: Measure
  hosts: "{{ fblab_hosts | default('all') }}:localhost"
  gather_facts: false
  vars:
    here: "{{ hostvars.localhost.fblab_here }}"
    results: "{{ hostvars.localhost.fblab_results }}/{{ inventory_hostname }}"
    is_a_rehearsal: "{{ fblab_command | default('run') == 'rehearse' }}"
    lab: "{{ 'rehearsals' if is_a_rehearsal | bool else 'reports' }}/{{ hostvars.localhost.fblab_stamp }}-fleet"
    of_a_rehearsal: >-
      {{ ['signoff.json', 'signoff.md', 'signoff.html', 'runbook.md', 'check/check.json', 'check/check.md', 'check/check.html']
         + ['application', 'night', 'downtime'] | product(['journal.jsonl', 'report.md', 'report.html']) | map('join', '/') | list }}
    collected: "{{ of_a_rehearsal if is_a_rehearsal | bool else ['journal.jsonl', 'report.html'] }}"
    # A rehearsal gives its answer as its exit code.
    finished_with: "{{ [0, 1, 4] if is_a_rehearsal | bool else [0] }}"
    matrix: "{{ [here, fblab_matrix | default('matrix.yaml')] | path_join }}"
    kits: "{{ query('fileglob', [here, fblab_kits | default('kits'), '*'] | path_join) }}"
    # Each file with the folder that it goes to. The matrix's own files keep their place relative to it.
    beside: "{{ [matrix | dirname] | product(fblab_files | default([])) | map('path_join') | zip(fblab_files | default([]) | map('dirname')) | list }}"
    cargo: "{{ kits | product(['kits']) | list + [[matrix, '']] + beside }}"
    arguments: "{{ [fblab_command | default('run'), matrix | basename, '--out', lab, '--host-name', inventory_hostname] + fblab_options | default([]) }}"
    longest: "{{ fblab_hours | default(24) | int * 3600 }}"
  tasks:
    - name: Run the lab and collect it
      ansible.builtin.include_tasks: "{{ 'windows.yaml' if fblab_windows | default(false) | bool else 'linux.yaml' }}"
      when: inventory_hostname in query('inventory_hostnames', fblab_hosts | default('all'))

- name: Merge
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Render the report
      ansible.builtin.command:
        argv: "{{ [fblab_local, 'merge', '--format', item] + query('inventory_hostnames', fblab_hosts | default('all')) }}"
        chdir: "{{ fblab_results }}"
      loop: [md, html, json]
      register: merged
      changed_when: false
      # 3 means that a host is missing or a run failed, which the report says.
      failed_when: merged.rc not in [0, 3]

    - name: Save it
      ansible.builtin.copy:
        content: "{{ item.stdout }}\n"
        dest: "{{ fblab_results }}/fleet.{{ item.item }}"
        mode: u=rw,go=r
      loop: "{{ merged.results }}"
      loop_control:
        label: "{{ fblab_results }}/fleet.{{ item.item }}"
